package nccl

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// ConfigFromEnv describes this process as torchrun, Open MPI or Slurm's srun has
// started it, looking for them in that order. Without one it is a job of one rank.
//
// The token comes from WEFT_TOKEN, and WEFT_ADDRESS overrides the address. That is
// on loopback if the launcher says that all ranks are on this host. Under torchrun
// the port is the one after MASTER_PORT, on which torchrun itself listens.
func ConfigFromEnv() (Config, error) {
	e := &environment{get: os.Getenv}
	c := e.config()
	if e.err != nil {
		return Config{}, fail("read the environment", e.err)
	}
	return c, nil
}

// environment keeps the first error.
type environment struct {
	get func(name string) string
	err error
}

func (e *environment) config() Config {
	c, local := Config{Size: 1}, true
	host, port := e.get("MASTER_ADDR"), 0
	if e.get("MASTER_PORT") != "" {
		port = e.number("MASTER_PORT") + 1
	}
	switch {
	case e.get("WORLD_SIZE") != "" && e.get("RANK") != "": // scripts export the size for other launchers too
		c.Rank, c.Size = e.number("RANK"), e.number("WORLD_SIZE")
		c.LocalRank = e.optional("LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID")
		local = e.optional("LOCAL_WORLD_SIZE") == c.Size || host == "" && e.get("LOCAL_WORLD_SIZE") == ""
	case e.get("OMPI_COMM_WORLD_SIZE") != "":
		c.Rank, c.Size, c.LocalRank = e.number("OMPI_COMM_WORLD_RANK"), e.number("OMPI_COMM_WORLD_SIZE"), e.optional("OMPI_COMM_WORLD_LOCAL_RANK")
		local = e.optional("OMPI_COMM_WORLD_LOCAL_SIZE") == c.Size
	case e.get("SLURM_STEP_NUM_TASKS") != "": // SLURM_NTASKS is set in a batch script too, which is one process
		c.Rank, c.Size, c.LocalRank = e.number("SLURM_PROCID"), e.number("SLURM_STEP_NUM_TASKS"), e.optional("SLURM_LOCALID")
		local = e.optional("SLURM_STEP_NUM_NODES") == 1
		host = cmp.Or(host, firstHost(e.get("SLURM_STEP_NODELIST")))
		// Jobs and steps that share a host get different ports, below those that Linux gives out.
		port = cmp.Or(port, 20000+(e.optional("SLURM_JOB_ID")*16+e.optional("SLURM_STEP_ID"))%9000)
	case e.optional("WORLD_SIZE") > 1:
		e.err = cmp.Or(e.err, fmt.Errorf("WORLD_SIZE is %s, but nothing gives this process a rank: set RANK, or start it with torchrun, mpirun or srun", e.get("WORLD_SIZE")))
	}
	if c.spread = !local && c.Size > 1; local {
		host = ""
	}
	ownHost, ownPort, err := splitAddress(e.get("WEFT_ADDRESS"))
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("WEFT_ADDRESS: %w", err)
	}
	c.Address, c.Token = joinAddress(cmp.Or(ownHost, host), cmp.Or(ownPort, port, defaultPort)), e.get("WEFT_TOKEN")
	return c
}

func (e *environment) number(name string) int {
	n, err := strconv.ParseUint(strings.TrimSpace(e.get(name)), 10, 32)
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("%s is %q, and should be a number that is not negative", name, e.get(name))
	}
	return int(n)
}

// optional returns the first of the variables that is set, or zero.
func (e *environment) optional(names ...string) int {
	for _, name := range names {
		if e.get(name) != "" {
			return e.number(name)
		}
	}
	return 0
}

// firstHost takes a list of Slurm's, as in "rack[1-2]-gpu[07,10-12],spare".
func firstHost(list string) string {
	var host strings.Builder
	for {
		i := strings.IndexAny(list, "[,")
		if i < 0 {
			return host.String() + list
		}
		if host.WriteString(list[:i]); list[i] == ',' {
			return host.String()
		}
		var ranges string
		ranges, list, _ = strings.Cut(list[i+1:], "]")
		ranges, _, _ = strings.Cut(ranges, ",")
		ranges, _, _ = strings.Cut(ranges, "-")
		host.WriteString(ranges)
	}
}
