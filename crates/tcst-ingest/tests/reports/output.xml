<?xml version="1.0"?>
<!-- <testcase name="in a comment"/> -->
<testsuite><testcase name="a &lt; b &amp; &#233;"><system-out>1 & 2 <![CDATA[<testcase name="in output"/> ]] >]]></system-out></testcase></testsuite>
