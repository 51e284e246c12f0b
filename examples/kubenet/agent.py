"""Makes the switch agree with the Node and Pod objects, twice a second."""

import json
import ssl
import subprocess
import time
from http.client import HTTPException
from os import environ as env
from pathlib import Path
from urllib.request import Request, urlopen

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
API = f"https://{env['KUBERNETES_SERVICE_HOST']}:{env['KUBERNETES_SERVICE_PORT']}/api/v1"
TLS = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
ME = env["NODE_NAME"]

# The switch is every pod's gateway, and answers all ARP requests itself. Every pod has one MAC.
ROUTER, POD = "02:00:00:00:00:01", "02:00:00:00:00:02"
ARP = (f"arp,arp_op=1 actions=move:eth_src->eth_dst,set_field:{ROUTER}->eth_src,set_field:2->arp_op,move:arp_sha->arp_tha,"
       f"set_field:{ROUTER}->arp_sha,push:arp_tpa,move:arp_spa->arp_tpa,pop:arp_spa,in_port")


def get(path):
    request = Request(API + path, headers={"Authorization": "Bearer " + (ACCOUNT / "token").read_text()})
    with urlopen(request, timeout=2, context=TLS) as answer:
        return json.load(answer)["items"]


def run(command, text=None):
    return subprocess.run(command.split(), input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def configure_plugin(subnet):
    # No pod outlives a reboot, so the addresses are kept where they do not either.
    ipam = {"type": "host-local", "subnet": subnet, "dataDir": "/run/kubenet"}
    draft = Path("/etc/cni/net.d/kubenet.new")
    draft.write_text(json.dumps({"cniVersion": "1.0.0", "name": "kubenet", "plugins": [{"type": "kubenet", "ipam": ipam}]}))
    draft.replace(draft.with_suffix(".conflist"))


def program_switch(nodes, pods):
    # The plugin has left each pod's name as the alias of its link.
    links = {alias.read_text().strip(): alias.parent.name for alias in Path("/sys/class/net").glob("pod*/ifalias")}
    run(f"ovs-vsctl --timeout=2 --may-exist add-br br0 -- set bridge br0 datapath_type={env['RC_DATAPATH_TYPE']} fail_mode=secure"
        " -- --may-exist add-port br0 tunnel -- set interface tunnel type=vxlan options:remote_ip=flow"
        + "".join(f" -- --may-exist add-port br0 {link}" for link in links.values()))
    for stale in set(run("ovs-vsctl --timeout=2 list-ports br0").split()) - {"tunnel", *links.values()}:
        run(f"ovs-vsctl --timeout=2 del-port br0 {stale}")

    flows = [ARP]
    for node in nodes:
        address = next(a["address"] for a in node["status"]["addresses"] if a["type"] == "InternalIP")
        if node["metadata"]["name"] == ME:
            configure_plugin(node["spec"]["podCIDR"])
        else:
            flows.append(f"ip,nw_dst={node['spec']['podCIDR']} actions=set_field:{address}->tun_dst,output:tunnel")
    for pod in pods:
        address, link = pod["status"].get("podIP"), links.get(pod["metadata"]["name"])
        if address and link:
            flows.append(f"ip,nw_dst={address} actions=set_field:{ROUTER}->eth_src,set_field:{POD}->eth_dst,output:{link}")
    run("ovs-ofctl --timeout=2 --bundle replace-flows br0 -", "\n".join(flows))


objects, synchronized = None, False
while True:
    try:
        objects = get("/nodes"), get(f"/pods?fieldSelector=spec.nodeName%3D{ME}")
    except (OSError, HTTPException) as error:
        print("keeping to the last objects:", error)
    try:
        if objects:
            program_switch(*objects)
            if not synchronized:
                print("synchronized")
            synchronized = True
    except (OSError, subprocess.CalledProcessError) as error:
        print(error)
    time.sleep(0.5)
