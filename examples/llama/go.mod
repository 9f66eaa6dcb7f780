module github.com/weft-gpu/weft/examples/llama

go 1.26.0

tool github.com/weft-gpu/weft/cmd/weft

require (
	github.com/ollama/ollama v0.40.4
	github.com/weft-gpu/weft v0.0.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	golang.org/x/mod v0.43.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/text v0.43.0 // indirect
	golang.org/x/tools v0.53.0 // indirect
)

replace github.com/weft-gpu/weft => ../..
