<testsuite>
  <testcase classname="c" name="off" status="disabled"/>
  <testcase classname="c" name="unrun" status="run" result="skipped"/>
  <testcase classname="c" name="red" status="FAILED"/>
  <testcase classname="c" name="both" status="disabled"><skipped/><failure/></testcase>
  <testcase classname="c" name="green" status="run"><system-out><error>only output</error></system-out></testcase>
</testsuite>
