extends Node3D
## Walks by the first byte of its owner's input.


func step(_node: Node, input: PackedByteArray, _delta: float):
	position.x += 0.125 * (input[0] if input else 0)
