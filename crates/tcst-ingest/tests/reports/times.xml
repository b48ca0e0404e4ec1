<testsuite>
  <testcase name="grouped" time="1,234.5"/>
  <testcase name="comma" time="0,026"/>
  <testcase name="negative" time="-3"/>
  <testcase name="word" time="NaN"/>
</testsuite>
