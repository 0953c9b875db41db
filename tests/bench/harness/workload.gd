class_name BenchWorkload
extends RefCounted
## What the server does to its entities.

## Of BenchEntity or BenchFlatEntity.
var entities := []


## Called every tick, until movement stops.
func step() -> void:
	pass
