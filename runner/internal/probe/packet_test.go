package probe

import (
	"bytes"
	"net"
	"testing"

	"golang.org/x/net/ipv4"
)

func inIP(t testing.TB, payload []byte) []byte {
	header := ipv4.Header{Version: 4, Len: ipv4.HeaderLen, TotalLen: ipv4.HeaderLen + len(payload), Protocol: 1, Dst: net.IPv4(10, 0, 0, 1)}
	data, err := header.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return append(data, payload...)
}

func FuzzRecordsSurviveTheWire(f *testing.F) {
	f.Add(uint32(0), uint32(1))
	f.Add(uint32(70_000), uint32(1<<32-1))
	f.Fuzz(func(t *testing.T, path, number uint32) {
		sent := record{path, number}
		if got, ok := parseRecord(sent.bytes()); !ok || got != sent {
			t.Errorf("%v came back as %v", sent, got)
		}
		if got, ok := parseEcho(four, inIP(t, sent.echoRequest(four))); !ok || got.reply || got.record != sent {
			t.Errorf("the echo of %v came back as %v", sent, got)
		}
	})
}

func FuzzStrangePacketsAreNoProbes(f *testing.F) {
	f.Add([]byte("rcvg"))
	f.Add([]byte{0x41, 0, 0, 20, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Add(inIP(f, record{1, 2}.echoRequest(four)))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if r, ok := parseRecord(packet); ok && !bytes.Contains(packet, r.bytes()) {
			t.Errorf("found %v in %x", r, packet)
		}
		if r, ok := parseEcho(four, packet); ok && !bytes.Contains(packet, r.bytes()) {
			t.Errorf("found the echo %v in %x", r, packet)
		}
	})
}
