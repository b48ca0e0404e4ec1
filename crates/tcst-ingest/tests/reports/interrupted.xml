<testsuite name="pytest"><testcase classname="c" name="done" time="1"/><testcase time="0.000"/></testsuite>
