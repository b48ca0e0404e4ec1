<testcase classname="cart" name="adds"><error/></testcase>
