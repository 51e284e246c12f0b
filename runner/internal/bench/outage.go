package main

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"github.com/reconverge/reconverge/topology"
)

// outageProgram is the name under which this executable, on a node, drops all that leaves for the
// underlay for a given time.
const outageProgram = "known-outage"

// makeOutage leaves both ends to the kernel, which compares each packet's time with them. So the
// length is exact, however late any program runs, and owes nothing to the harness.
func makeOutage(args []string) error {
	length, err := time.ParseDuration(args[0])
	if err != nil {
		return err
	}
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return err
	}
	// The random part spreads the samples over the probes' period.
	from := time.Now().Add(150*time.Millisecond + rand.N(20*time.Millisecond))
	instant := func(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(t.UnixNano())) }
	const metaTime = 30 // NFT_META_TIME_NS
	table := conn.AddTable(&nftables.Table{Name: "outage", Family: nftables.TableFamilyNetdev})
	conn.AddRule(&nftables.Rule{Table: table, Chain: conn.AddChain(&nftables.Chain{
		Table: table, Name: "outage", Device: topology.UnderlayLink,
		Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookEgress, Priority: nftables.ChainPriorityFirst,
	}), Exprs: []expr.Any{
		&expr.Meta{Key: metaTime, Register: 1},
		&expr.Byteorder{SourceRegister: 1, DestRegister: 1, Op: expr.ByteorderHton, Len: 8, Size: 8},
		&expr.Range{Op: expr.CmpOpEq, Register: 1, FromData: instant(from), ToData: instant(from.Add(length))},
		&expr.Verdict{Kind: expr.VerdictDrop},
	}})
	if err := conn.Flush(); err != nil {
		return err
	}
	if time.Now().After(from) {
		return errors.New("the machine is too busy: the rule came after the outage should have begun")
	}
	time.Sleep(time.Until(from.Add(length)))
	conn.DelTable(table)
	return conn.Flush()
}

func (b *bench) outages(sizes []int) error {
	impl, err := b.write("mesh.yaml", mesh)
	self, unread := os.ReadFile("/proc/self/exe")
	_, unwritten := b.write(outageProgram, self)
	if err := errors.Join(err, unread, unwritten); err != nil {
		return err
	}
	for _, samples := range sizes {
		// Half as many of the longest still make a 95th percentile, in half the time.
		err = errors.Join(err, b.outage(impl, 50*time.Millisecond, samples), b.outage(impl, 300*time.Millisecond, samples), b.outage(impl, 2*time.Second, samples/2))
	}
	return err
}

func (b *bench) outage(impl string, length time.Duration, samples int) error {
	sample := fmt.Sprintf("  - command: {run: '\"$RC_DIR/%s\" %s'}\n  - converge: {hold: 100ms}\n", outageProgram, length)
	scenario, err := b.write("outage.yaml", []byte("id: bench/outage\nsteps:\n"+strings.Repeat(sample, samples)))
	if err != nil {
		return err
	}
	o, err := b.run(nil, scenario, "--impl", impl)
	if err != nil {
		return err
	}
	var errs, resolutions []float64
	past := 0
	for _, check := range o.runs[0].Checks {
		if check.Baseline {
			continue
		}
		off := math.Abs(check.OutageMS - 1000*length.Seconds())
		if errs, resolutions = append(errs, off), append(resolutions, check.ResolutionMS); off > check.ResolutionMS {
			past++
		}
	}
	if len(errs) != samples {
		return fmt.Errorf("%d of %d outages of %s were measured", len(errs), samples, length)
	}
	b.print(fmt.Sprintf("Error in a known outage of %s, %d samples", length, samples),
		fmt.Sprintf("%.1f ms at the 95th percentile, %.1f ms at worst, %d past their resolution", percentile(errs, 95), percentile(errs, 100), past),
		fmt.Sprintf("median resolution reported: %.1f ms", percentile(resolutions, 50)),
		target{"10 ms, and none past", percentile(errs, 95) <= 10 && past == 0})
	return nil
}
