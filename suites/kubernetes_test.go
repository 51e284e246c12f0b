package suites_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// kubeTools returns the folder of kube-apiserver, kube-proxy, etcd, kubectl and actionlint.
func kubeTools(t *testing.T) string {
	t.Helper()
	folder, err := exec.Command("../scripts/kube-tools").Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		lacking(t, string(failure.Stderr))
	} else if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(folder))
}

// lacking skips a test for want of a program. In CI that is a failure.
func lacking(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

func kubenet(t *testing.T) string {
	t.Helper()
	return "../examples/kubenet/manifest.yaml,tools=" + kubeTools(t)
}

func TestKubernetesAloneSaysHowToUseIt(t *testing.T) {
	for _, name := range []string{"run", "doctor"} {
		reconverge(t, name, "--impl", "kubernetes").expect(t, 2, "no network of its own", "extends: kubernetes")
	}
}

func TestKubenetRecovers(t *testing.T) {
	o := results(t, "run", "ovs/restart", "--impl", kubenet(t), "--strict")
	o.expect(t, 0, "1 passed")
}

func TestKubernetesObjectsFollowTheLab(t *testing.T) {
	onlyInFull(t)
	o := results(t, "run", "testdata/kubernetes-objects.yaml", "--impl", kubenet(t), "--strict")
	o.expect(t, 0, "1 passed")
}

func TestReadyFollowsTheNode(t *testing.T) {
	onlyInFull(t)
	o := results(t, "run", "testdata/kubernetes-ready.yaml", "--impl", kubenet(t), "--strict")
	o.expect(t, 0, "1 passed")
}

func TestKubeProxyServesTheLabsServices(t *testing.T) {
	onlyInFull(t)
	impl := "testdata/kube-proxy.yaml,tools=" + kubeTools(t)
	results(t, "run", "service/backend-replaced", "--impl", impl, "--strict").expect(t, 0, "1 passed")
	results(t, "run", "service/backend-replaced", "--impl", impl+",kube-proxy=nftables", "--strict").expect(t, 0, "1 passed")
	// 1.34.3 keeps the UDP connections of a deleted Service. https://github.com/kubernetes/kubernetes/pull/141371
	results(t, "run", "service/removed", "--impl", impl+",kube-proxy=nftables").expect(t, 1, "isolate: udp-denied")
}

func TestAnOfferThatNothingEnforcesGetsNoPass(t *testing.T) {
	onlyInFull(t)
	impl := "testdata/kube-proxy.yaml,tools=" + kubeTools(t)
	results(t, "run", "service/removed", "--impl", impl+",kube-proxy=off").expect(t, 3, "baseline", "every path to and from the service first")
	results(t, "run", "service/removed", "--impl", impl+",claim=policy").expect(t, 3, "baseline: udp-denied")
}
