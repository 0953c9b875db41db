class_name BenchAdapter
extends Node
## A replication method. Every peer, server or client, gets its own instance.
##
## The method must give each client a BenchEntity under `world`, with the server's name,
## position, quaternion and health, for every entity that is relevant to that client.

## Parent of the entities.
var world: Node3D
## Relevance radius in metres; 0 means that everything is relevant.
var radius: float
## The row's options for this adapter, as strings.
var options: Dictionary
## Server only: peer id to the entity at the centre of that peer's relevance sphere.
var focus: Dictionary[int, BenchEntity] = {}


func create_api() -> MultiplayerAPI:
	return SceneMultiplayer.new()


## Must offer ENetMultiplayerPeer's `set_bind_ip`, `create_server` and `create_client`.
func create_peer() -> MultiplayerPeer:
	return ENetMultiplayerPeer.new()


## Called on every peer, inside the tree, before it connects.
func setup() -> void:
	pass


## Called on the server for each entity, once all clients have connected.
func spawn(index: int, at: Transform3D) -> BenchEntity:
	var entity := BenchEntity.create(index)
	entity.transform = at
	world.add_child(entity)
	return entity


## Called on the server once, when all entities exist and `focus` is filled in.
func start() -> void:
	pass


## Called on the server every physics tick after `start()`, when the entities have moved.
func tick() -> void:
	pass
