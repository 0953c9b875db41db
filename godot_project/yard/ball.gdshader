// Six coloured panels, so that the ball's spin can be seen.
shader_type spatial;

varying vec3 direction;

void vertex() {
	direction = VERTEX;
}

void fragment() {
	vec3 size = abs(normalize(direction));
	float spot = smoothstep(0.86, 0.87, max(size.x, max(size.y, size.z)));
	ALBEDO = mix(vec3(0.97), vec3(0.9, 0.2, 0.3), spot);
	ROUGHNESS = 0.35;
}
