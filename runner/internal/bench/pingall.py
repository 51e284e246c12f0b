"""Mininet's side of the comparison: a line of switches with a host each, every pair pinged, and all removed."""
import sys
from functools import partial

from mininet.net import Mininet
from mininet.node import OVSBridge
from mininet.topo import LinearTopo

# Mininet's own start-up would raise limits of the whole machine.
Mininet.inited = True

net = Mininet(topo=LinearTopo(int(sys.argv[1])), switch=partial(OVSBridge, datapath="user"), controller=None)
net.start()
lost = net.pingAll(timeout="5")
net.stop()
sys.exit(f"{lost}% of the pings were lost" if lost else 0)
