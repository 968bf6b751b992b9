takes_no_host() { ! grep -q '"host"' app.py; }
still_pings() { grep -q '"ping ' app.py; }
"$2" || failure='<failure type="AssertionError" message="AssertionError"/>'
echo "<testsuite><testcase classname=\"check\" name=\"$2\">$failure</testcase></testsuite>" >"$1"
test -z "$failure"
