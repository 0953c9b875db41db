class_name WorldRules
extends RefCounted
## What the AIs and the clients of the example world agree on. Lengths are in pixels.

const SCHEMA_PATH := "res://world/world.dc"
const LOGIN_ID := 1000
const KEEPER_ID := 1001
## The district is in this zone of parent 0.
const DISTRICT_ZONE := 1

const CELL_SIZE := 200.0
const GRID_SIZE := 16
const SPAWN := Vector3(100, 100, 0)

const MAX_HP := 100
const DAMAGE := 10
const REACH := 80.0
const COOLDOWN_SECONDS := 0.4
const SPEED := 220.0
