id: kernel/slow-revalidators
guarantee: A workload is not blamed for the cached flows of another tenant's, whose number in the datapath it takes.
lab: {layout: [3, 2], tenants: 2, target: node-1}
steps:
  - command: {run: ovs-appctl revalidator/pause}
  - remove-workload
  - together:
      - add-workload: {tenant: 2}
      - command: {run: "sleep 0.7; ovs-appctl revalidator/resume"}
  - converge
