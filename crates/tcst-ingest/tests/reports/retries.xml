<testsuite>
  <testcase classname="c" name="recovers" time="1"><flakyFailure><stackTrace>x</stackTrace></flakyFailure></testcase>
  <testcase classname="c" name="stays" time="1"><failure/><rerunFailure/></testcase>
  <testcase classname="c" name="twice" time="1"><failure/></testcase>
  <testcase classname="c" name="twice" time="2"/>
</testsuite>
