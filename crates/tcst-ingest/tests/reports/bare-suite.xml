<testsuite name="s"><testcase classname="cart" name="adds" time="1"/></testsuite>
