extends RigidBody3D

var health := 100.0
var ammo := 5


func _tandem_tick(_input, _delta):
	pass


@rpc("any_peer")
func fire():
	pass
