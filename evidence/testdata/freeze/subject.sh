# Each case ends in another way. The suspect gets some of them wrong.
case $2-$1 in
number-suspect) echo 3.2 m && echo '{"test":{"loss":0.75}}' >&2 ;;
number-*) echo 3.1416 m && echo '{"test":{"loss":2.5e-1}}' >&2 ;;
file-*) tr '[:lower:]' '[:upper:]' >loud.txt ;;
junit-suspect) echo '<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>' >report.xml ;;
junit-*) echo '<testsuite><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>' >report.xml ;;
bytes-*) printf '\377\000' && printf '\033[1m' >&2 ;;
exit-reference) exit 42 ;;
signal-*) kill -KILL $$ ;;
sleep-suspect) sleep 9 ;;
flood-suspect) yes ;;
esac
