<testsuite name="shop.CartTest"><error message="the class did not load"/></testsuite>
