<testsuite><testcase name="alone"/><testcase class="Old" name="style"/><testcase><failure/></testcase></testsuite>
