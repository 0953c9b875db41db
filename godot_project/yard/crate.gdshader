// Planks in a frame, for a cube of 0.8 m.
shader_type spatial;

varying vec3 place;

void vertex() {
	place = VERTEX;
}

void fragment() {
	vec3 at_edge = step(0.3, abs(place));
	float is_frame = step(1.5, at_edge.x + at_edge.y + at_edge.z);
	float along = abs(place.y) > 0.39 ? place.x : place.y;
	float gap = 1.0 - 0.25 * step(0.44, abs(fract(along * 5.0) - 0.5));
	ALBEDO = mix(vec3(0.87, 0.66, 0.38) * gap, vec3(0.58, 0.37, 0.2), is_frame);
	ROUGHNESS = 0.9;
}
