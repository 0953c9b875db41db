extends Node3D

var health := 100
