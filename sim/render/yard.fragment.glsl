// Shades one part in its own frame. The renderer defines the constants, and one of CASTING, BODY and PLAIN.
uniform sampler2D noise;
uniform sampler2D decals;
uniform vec4 material[8];  // see materials.py
uniform vec4 light[4];     // sky and wetness; sun and shadow softness; lamp; sun's direction in the world
uniform vec4 place[4];     // in the part's frame: eye, lamp, sun's direction; hole's x and y, noise offset
uniform mat4 world_from_part;
uniform vec3 shadow_boxes[2 * MOST_SHADOW_BOXES];  // low and high corners in the world
uniform int shadow_box_count;
in vec3 point;
flat in vec3 face_normal;
flat in float face_surface;
out vec4 colour;

// 1 where the ray misses the box, with a penumbra that widens with distance.
float past_box(vec3 from, vec3 inverse_ray, vec3 low, vec3 high, float softness) {
    vec3 a = (low - from) * inverse_ray, b = (high - from) * inverse_ray;
    vec3 near = min(a, b), far = max(a, b);
    float enter = max(max(near.x, near.y), near.z), leave = min(min(far.x, far.y), far.z);
    return enter < 0.0 ? 1.0 : clamp(0.5 - (leave - enter) / (softness * enter + 1e-4), 0.0, 1.0);
}

float outside_aperture(vec2 p) {
    return max(length(p) - APERTURE_HALF.x, abs(p.y) - APERTURE_HALF.y);
}

// How much of a light gets into the casting: it must clear both edges of the top plate.
float through_aperture(vec3 ray, float softness) {
    vec2 slope = ray.xy / max(ray.z, 1e-3);
    float top = outside_aperture(point.xy - slope * min(point.z + 0.004, 0.0));
    float under = point.z < -TOP_PLATE ? outside_aperture(point.xy - slope * (point.z + TOP_PLATE)) : -1.0;
    return clamp(0.5 - max(top, under) / (0.0005 - softness * point.z), 0.0, 1.0);
}

vec3 lit(vec3 albedo, vec3 normal, vec3 to_eye, vec3 to_light, float gloss, float sharpness) {
    float off_peak = 1.0 + sharpness * (1.0 - dot(normal, normalize(to_eye + to_light)));
    return (albedo + gloss / (off_peak * off_peak)) * max(dot(normal, to_light), 0.0);
}

void main() {
    vec3 axis = abs(face_normal);
    bool level = axis.z > 0.6;
    vec2 flat_point = (level ? point.xy : axis.x > axis.y ? point.yz + 0.37 : point.xz + 0.71) + place[3].zw;
    vec4 coarse = texture(noise, flat_point * material[4].z + material[4].xy) - 0.5;
    vec4 fine = texture(noise, mat2(0.8, 0.6, -0.6, 0.8) * flat_point * material[4].w + material[4].yx) - 0.5;

    vec4 coat = face_surface >= WORN ? material[1] : material[0];
    float pattern = 0.5 + mix(coarse.x, fine.y, material[3].w) * 1.2;
    float rusted = smoothstep(-material[2].w, material[2].w, coat.w - pattern);
    vec3 rust = mix(material[2].rgb, material[3].rgb, clamp(0.4 + 3.0 * fine.x, 0.0, 1.0));
    vec3 paint = coat.rgb;
    vec3 normal = face_normal + material[5].x * vec3(fine.zw, fine.z - fine.w) * (0.6 + rusted);
    vec3 to_eye = normalize(place[0].xyz - point), to_sun = place[2].xyz, to_lamp = place[1].xyz - point;
    float lamp_falloff = 1.0 / dot(to_lamp, to_lamp);
    to_lamp *= sqrt(lamp_falloff);
    float sky_share = 0.72 + 0.28 * face_normal.z, sun_share = 1.0, lamp_share = 1.0, bounce = 0.1 - 0.09 * face_normal.z;

#ifdef BODY
    float from_end = place[3].x + CASTING_HIGH.x - abs(point.x);
    vec2 on_sheet = vec2(0.5 - point.y * sign(point.x) / 2.44, clamp(from_end / 1.22, 0.004, 0.996));
    vec4 decal = texture(decals, vec2(on_sheet.x, (on_sheet.y + material[6].x) / DECAL_SHEETS)) * float(level);
    paint = paint * (1.0 - decal.a) + decal.rgb * decal.rgb;
    float phase = abs(fract((axis.x > 0.6 ? point.y : point.x) / material[6].y) - 0.5);
    float rib = float(face_surface == PANEL && (!level || (from_end > material[6].w && abs(point.y) < 1.08)));
    float flank = rib * clamp(2.5 - 30.0 * abs(phase - 0.25), 0.0, 1.0) * material[6].z;
    float lean = flank * sign(fract((axis.x > 0.6 ? point.y : point.x) / material[6].y) - 0.5);
    normal += axis.x > 0.6 ? vec3(0.0, lean, 0.0) : vec3(lean, 0.0, 0.0);
    sky_share *= 1.0 - 0.3 * flank;
    // The nearest casting stands proud of the roof and shades it.
    vec3 mirror = vec3(sign(point.xy), 1.0), by_casting = point * mirror - vec3(place[3].xy, 0.0);
    sun_share = past_box(by_casting, 1.0 / (to_sun * mirror), CASTING_LOW, CASTING_HIGH, light[1].w);
    lamp_share = past_box(by_casting, 1.0 / (to_lamp * mirror), CASTING_LOW, CASTING_HIGH, 0.1);
    sky_share *= 1.0 - 0.004 / (0.01 + length(max(CASTING_LOW - by_casting, 0.0)));
#endif
#ifdef CASTING
    float polish = material[7].z * clamp(1.2 - 90.0 * outside_aperture(point.xy) + 4.0 * fine.y, 0.0, 1.0);
    polish *= float(point.z > -0.012);
    paint = mix(paint, vec3(0.3), polish);
    rusted *= 1.0 - polish;
    bool chamfer = face_surface == WORN && face_normal.z < 0.9 && outside_aperture(point.xy) < 0.01;
    sky_share *= chamfer ? 0.35 + 0.7 * material[7].w : 1.0;
    if (face_surface >= THROAT) {
        bool top_aperture = face_surface == CAVITY || outside_aperture(point.xy) < 0.001;
        float depth = top_aperture ? min(-point.z / TOP_PLATE, 1.0) : 0.7;
        float open_sky = material[7].x * (1.0 - 9.0 * clamp(length(point.xy) - 0.02, 0.0, 0.08));
        sky_share = face_surface == CAVITY ? open_sky * (0.7 + 0.3 * face_normal.z)
                                           : material[7].w * mix(1.0, 0.35 + material[7].x, depth);
        sun_share = through_aperture(to_sun, light[1].w) * float(top_aperture);
        lamp_share = through_aperture(to_lamp, 0.08) * float(top_aperture);
        bounce = 0.25 * sky_share * material[7].x;
        paint *= mix(1.0, material[7].y, depth);
        rust *= mix(1.0, material[7].y, depth);
    }
#endif

    vec3 in_world = (world_from_part * vec4(point + 0.003 * face_normal, 1.0)).xyz;
    vec3 inverse_sun = 1.0 / light[3].xyz;
    for (int box = 0; box < shadow_box_count; box++)
        sun_share *= past_box(in_world, inverse_sun, shadow_boxes[2 * box], shadow_boxes[2 * box + 1], light[1].w);

    float puddle = light[0].w * clamp(0.7 + 5.0 * coarse.y, 0.2, 1.0) * float(face_surface < CAVITY);
    vec3 albedo = mix(paint, rust, rusted) * max(1.0 + material[5].y * (1.5 * coarse.y + fine.x + 0.6 * fine.w), 0.1);
    albedo *= 1.0 - 0.4 * puddle;
    normal = normalize(mix(normal, face_normal, 0.6 * puddle));
    float gloss = mix(material[5].z * (1.0 - 0.8 * rusted), 1.5, puddle * puddle);
    float sharpness = mix(material[5].w, 400.0, puddle);
    vec3 sun = light[1].rgb, lamp = light[2].rgb * lamp_falloff;
    vec3 radiance = light[0].rgb * sky_share * (albedo + 0.015 + 0.05 * puddle)
        + bounce * (sun + 0.5 * lamp) * albedo
        + sun * sun_share * lit(albedo, normal, to_eye, to_sun, gloss, sharpness)
        + lamp * lamp_share * lit(albedo, normal, to_eye, to_lamp, gloss, sharpness);
    colour = vec4(sqrt(radiance / (0.8 + 0.2 * radiance)).bgr, 1.0);
}
