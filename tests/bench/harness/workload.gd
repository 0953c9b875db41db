class_name BenchWorkload
extends RefCounted
## What the server does to its entities.

var entities: Array[BenchEntity] = []


## Called every tick, until movement stops.
func step() -> void:
	pass
