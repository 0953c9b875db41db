// Mown stripes, and the lines of a pitch.
shader_type spatial;

varying vec2 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xz;
}

float to_box(vec2 point, vec2 half_size) {
	vec2 outside = abs(point) - half_size;
	return abs(max(outside.x, outside.y));
}

void fragment() {
	vec3 grass = mix(vec3(0.27, 0.56, 0.3), vec3(0.32, 0.62, 0.33), step(2.5, mod(place.x, 5.0)));
	float to_line = min(abs(length(place) - 4.0), abs(place.x));
	to_line = min(to_line, to_box(vec2(abs(place.x) - 20.0, place.y), vec2(5.0, 6.0)));
	float line = 1.0 - smoothstep(0.06, 0.06 + length(fwidth(place)), to_line);
	bool is_inside = abs(place.x) < 20.0 && abs(place.y) < 12.0;
	ALBEDO = is_inside ? mix(grass, vec3(0.93), line) : vec3(0.23, 0.47, 0.29);
	ROUGHNESS = 1.0;
}
