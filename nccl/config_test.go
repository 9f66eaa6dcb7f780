package nccl

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/weft-gpu/weft/internal/testing/checktest"
)

// summary completes c, or else gives the error.
func summary(c Config) string {
	c, err := c.complete()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%d of %d, local %d, at %s", c.Rank, c.Size, c.LocalRank, c.Address)
}

func TestLaunchersVariables(t *testing.T) {
	const (
		torch = "RANK=5 WORLD_SIZE=8 LOCAL_RANK=1 MASTER_ADDR=head MASTER_PORT=29500 "
		mpi   = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 "
		slurm = "SLURM_PROCID=6 SLURM_NTASKS=16 SLURM_STEP_NUM_TASKS=16 SLURM_LOCALID=2 SLURM_JOB_ID=100 SLURM_STEP_ID=1 "
	)
	for settings, want := range map[string]string{
		"":                               "0 of 1, local 0, at 127.0.0.1:29511",
		"SLURM_PROCID=0 SLURM_NTASKS=16": "0 of 1, local 0, at 127.0.0.1:29511",
		"RANK=1 WORLD_SIZE=2":            "1 of 2, local 0, at 127.0.0.1:29511",

		torch + "LOCAL_WORLD_SIZE=4":                       "5 of 8, local 1, at head:29501",
		torch + "LOCAL_WORLD_SIZE=8":                       "5 of 8, local 1, at 127.0.0.1:29501",
		torch + "MASTER_ADDR=fd00::1":                      "5 of 8, local 1, at [fd00::1]:29501",
		torch + slurm + mpi + "WEFT_ADDRESS=:7000":         "5 of 8, local 1, at head:7000",
		mpi + slurm + "OMPI_COMM_WORLD_LOCAL_SIZE=4":       "3 of 4, local 1, at 127.0.0.1:29511",
		mpi + "WEFT_ADDRESS=10.0.0.1":                      "3 of 4, local 1, at 10.0.0.1:29511",
		mpi + "OMPI_COMM_WORLD_LOCAL_SIZE=2":               "the job spans hosts",
		slurm + "SLURM_STEP_NUM_NODES=1":                   "6 of 16, local 2, at 127.0.0.1:21601",
		slurm + "SLURM_STEP_NODELIST=gpu[07-09,12],spare":  "at gpu07:21601",
		slurm + "SLURM_STEP_NODELIST=rack[1,2]-gpu-[3-4]x": "at rack1-gpu-3x:21601",
		slurm + "SLURM_STEP_NODELIST=a-1,b[1-2]":           "at a-1:21601",

		slurm + "WORLD_SIZE=16 MASTER_ADDR=head MASTER_PORT=29500": "6 of 16, local 2, at head:29501",
		slurm + "WORLD_SIZE=32 SLURM_STEP_NODELIST=a":              "6 of 16, local 2, at a:21601",
		slurm + "WORLD_SIZE=16 RANK=6 MASTER_ADDR=head":            "6 of 16, local 2, at head:29511",
		mpi + "WORLD_SIZE=4 MASTER_ADDR=head":                      "3 of 4, local 1, at head:29511",
		"WORLD_SIZE=1":                                             "0 of 1, local 0",
		"WORLD_SIZE=16 SLURM_PROCID=0 SLURM_NTASKS=16":             "start it with torchrun, mpirun or srun",

		"WORLD_SIZE=2":               "nothing gives this process a rank",
		torch + "WORLD_SIZE=two":     `WORLD_SIZE is "two"`,
		torch + "WORLD_SIZE=1048577": "must be from 1 to 1048576",
		torch + "RANK=-1":            `RANK is "-1"`,
		torch + "RANK=8":             "the rank is 8, and must be from 0 to 7",
		torch + "MASTER_PORT=65535":  "a port from 1 to 65535",
		torch + "WEFT_TOKEN=":        "the job has no token",
		"WEFT_ADDRESS=head:http":     `WEFT_ADDRESS: the address "head:http" is not host:port`,
	} {
		variables := map[string]string{"WEFT_TOKEN": "secret"}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			variables[name] = value
		}
		e := &environment{get: func(name string) string { return variables[name] }}
		got := summary(e.config())
		if e.err != nil {
			got = e.err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestTheAddressIsLoopbackUnlessItNamesAHost(t *testing.T) {
	for address, want := range map[string]string{
		"": "127.0.0.1:29511", ":9": "127.0.0.1:9", "head": "head:29511", "0.0.0.0:9": "0.0.0.0:9",
		"::1": "[::1]:29511", "[::1]": "[::1]:29511", "[::1]:9": "[::1]:9",
	} {
		Equal(t, address, summary(Config{Size: 1, Address: address}), "0 of 1, local 0, at "+want)
	}
	for want, c := range map[string]Config{
		"the size is 0":           {},
		"the timeout -1ns":        {Size: 1, Timeout: -1},
		`write a port as ":7000"`: {Size: 1, Address: "7000"},
		`"head:0" is not`:         {Size: 1, Address: "head:0"},
		`"tcp://a:1" is not`:      {Size: 1, Address: "tcp://a:1"},
	} {
		Says(t, Try(c.complete()).Err, want)
	}
}
