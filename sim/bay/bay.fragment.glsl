#version 330
// Writes blue, green and red, and the part's owner as the fourth channel.
uniform sampler2D noise;
uniform sampler2D signs;
uniform sampler2DShadow shadows;
uniform mat4 shadow_from_world;
uniform vec4 light[6];  // sky and wetness; sun and grime; lamp and noise offset; towards the sun; eye; lamp's place
in vec3 point;
in vec3 smooth_normal;
in vec3 pattern;
flat in vec4 coat;
flat in float owner;
out vec4 colour;

vec3 lit(vec3 albedo, vec3 normal, vec3 mirrored, vec3 to_light, float gloss, float sharpness) {
    float off_peak = 1.0 + sharpness * (1.0 - dot(mirrored, to_light));
    return (albedo + gloss / (off_peak * off_peak)) * max(dot(normal, to_light), 0.0);
}

void main() {
    vec3 to_eye = normalize(light[4].xyz - point), to_lamp = light[5].xyz - point, normal = normalize(smooth_normal);
    normal *= sign(dot(normal, to_eye));
    vec4 grain = texture(noise, vec2(point.x + 0.4 * point.y, 0.6 * point.z + 0.8 * point.y) * 0.5 + light[2].w) - 0.5;
    vec3 albedo = coat.rgb, lettering = textureLod(signs, pattern.yz, 0.0).rgb;
    albedo = pattern.y < 0.0 ? albedo : lettering * lettering;
    albedo *= 0.55 + 0.9 * abs(fract(pattern.x) - 0.5);
    albedo = mix(albedo, vec3(0.07, 0.055, 0.04), light[1].w * clamp(0.2 + 4.0 * grain.x + 2.0 * grain.y, 0.0, 1.0));

    float wet = light[0].w * clamp(0.6 + 5.0 * grain.z, 0.0, 1.0), metal = max(coat.w, 0.0);
    vec3 mirrored = reflect(-to_eye, normalize(normal + 0.5 * wet * grain.wyx));
    float gloss = 0.05 + 1.5 * metal + 1.5 * wet, sharpness = 20.0 + 120.0 * wet;
    // Little of the sky reaches under the tank.
    float open = mix(1.0, 0.25, smoothstep(0.1, 0.9, point.y) * smoothstep(2.2, 1.2, point.z) * step(point.y, 2.6));
    float sky = mix(0.7 + 0.3 * normal.z, 0.25 + smoothstep(-0.15, 0.25, mirrored.z), metal) * open;
    float sunny = texture(shadows, (shadow_from_world * vec4(point + 0.02 * normal, 1.0)).xyz * 0.5 + 0.5);
    float falloff = 5.0 / (1.0 + dot(to_lamp, to_lamp));
    vec3 radiance = light[0].rgb * sky * (albedo + 0.01 + 0.06 * wet) + 0.1 * open * light[1].rgb * albedo
        + light[1].rgb * sunny * lit(albedo, normal, mirrored, light[3].xyz, gloss, sharpness)
        + light[2].rgb * falloff * lit(albedo, normal, mirrored, normalize(to_lamp), gloss, sharpness)
        - min(coat.w, 0.0) * coat.rgb;
    colour = vec4(sqrt(radiance / (0.8 + 0.2 * radiance)).bgr, owner / 255.0);
}
