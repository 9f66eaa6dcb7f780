module github.com/weft-gpu/weft

go 1.26.0

tool github.com/weft-gpu/weft/cmd/weft

require (
	codeberg.org/sbinet/npyio v0.14.0
	github.com/bep/imagemeta v1.1.0
	github.com/ebitengine/purego v0.11.3
	golang.org/x/mod v0.43.0
	golang.org/x/sys v0.50.0
	golang.org/x/tools v0.53.0
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/nlpodyssey/gopickle v0.3.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/text v0.43.0 // indirect
)
