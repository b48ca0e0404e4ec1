<!DOCTYPE testsuite [<!ENTITY file SYSTEM "bare-suite.xml"><!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>
<testsuite><testcase name="&file;&b;">&file;</testcase></testsuite>
