# Programs the switch at the start, whenever the hosts or the port numbers change, and when it has lost its flows.
while :; do
  seen=$(cat "$RC_HOSTS"; ovs-vsctl --timeout=2 --bare --columns=name,ofport list Interface)
  if [ "$seen" != "$synchronized" ] || ! ovs-ofctl dump-flows br0 arp | grep -q actions; then
    sh ./sync.sh && synchronized=$seen
  fi
  sleep 0.5
done
