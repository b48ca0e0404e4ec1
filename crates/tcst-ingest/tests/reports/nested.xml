<testsuites><testsuite name="outer"><testsuite name="inner"><testcase name="deep" time="1"/></testsuite><testcase name="shallow" time="2"/></testsuite></testsuites>
