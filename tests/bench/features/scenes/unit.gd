extends Node3D

var health: int = 100
