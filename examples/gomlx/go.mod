module github.com/gradregime/gradregime/examples/gomlx

go 1.26.5

replace github.com/gradregime/gradregime => ../..

require (
	github.com/gomlx/compute v0.1.6
	github.com/gomlx/gomlx v0.28.8
	github.com/gradregime/gradregime v0.0.0-00010101000000-000000000000
	gonum.org/v1/gonum v0.18.0
)

require (
	github.com/go-logr/logr v1.4.3 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/pkg/errors v0.9.1 // indirect
	golang.org/x/exp v0.0.0-20261121134650-e1094eeca1b5 // indirect
	golang.org/x/sys v0.51.0 // indirect
	k8s.io/klog/v2 v2.140.0 // indirect
)
