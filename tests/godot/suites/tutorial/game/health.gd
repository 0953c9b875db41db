extends Label3D

var points := 100:
	set(value):
		points = value
		text = str(value)
