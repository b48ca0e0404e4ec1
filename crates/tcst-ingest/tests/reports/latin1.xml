<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuite><testcase classname="café" name="größe" time="1"/></testsuite>
