class_name BenchAdapter
extends Node
## A replication method. Every peer, server or client, gets its own instance.
##
## The method must give each client an entity under `world`, with the server's name, pose and
## health, for every entity that is relevant to that client.

## Parent of the entities.
var world: Node
## Whether those are of BenchFlatEntity, and not of BenchEntity.
var flat: bool
## Relevance radius in metres; 0 means that everything is relevant.
var radius: float
## The row's options for this adapter, as strings.
var options: Dictionary
## Server only, with a radius: peer id to the entity at the centre of that peer's relevance sphere.
var focus: Dictionary[int, BenchEntity] = {}


static func index_of(entity: Node) -> int:
	return String(entity.name).substr(1).to_int()


func create_api() -> MultiplayerAPI:
	return SceneMultiplayer.new()


## Must offer ENetMultiplayerPeer's `set_bind_ip`, `create_server` and `create_client`.
func create_peer() -> MultiplayerPeer:
	return ENetMultiplayerPeer.new()


## Called on every peer, inside the tree, before it connects.
func setup() -> void:
	pass


## Called on the server for each entity.
func spawn(_index: int, _at: Transform3D) -> Node:
	return null


## Called on the server once, when all entities exist and `focus` is filled in.
func start() -> void:
	pass


## Called on the server every physics tick after `start()`, when the entities have moved.
func tick() -> void:
	pass


## The tick that this peer's entities show, with a fraction on a client. NAN if there is none, or if
## the states on both sides of it have not come.
func shown_tick() -> float:
	return NAN


## Names and places a new entity.
func _prepare(entity: Variant, index: int, at: Transform3D) -> Node:
	entity.name = "E%d" % index
	if flat:
		entity.place(at.origin, at.basis.get_euler().y)
	else:
		entity.transform = at
	return entity
