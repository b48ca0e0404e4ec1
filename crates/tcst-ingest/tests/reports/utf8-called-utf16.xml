<?xml version="1.0" encoding="utf-16"?>
<testsuite><testcase classname="café" name="größe" time="1"/></testsuite>
