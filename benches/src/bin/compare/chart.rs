//! The README's chart: for each kernel, the speed of `spmd` and of its peers over that of ISPC's default target.

use spmd_benches::peers::get_compiler_versions;

use crate::measure::{Results, Row};
use crate::tables::{C, ISPC_BEST, ISPC_DEFAULT, find_default_ispc_name};

const SIZE: usize = 4096;
const WIDTH: usize = 800;
const TOP: usize = 76;
const ROW: usize = 22;
/// The axis is logarithmic, from the first power of two to the second.
const POWERS: (i32, i32) = (-1, 6);
/// The colours of `spmd`, ISPC's best width and C.
const COLOURS: [&str; 3] = ["#2f6fdd", "#e08a00", "#24292f"];

fn get_x_coordinate(speed: f64) -> f64 {
    let (low, high) = (f64::from(POWERS.0), f64::from(POWERS.1));
    (190.0 + 580.0 * (speed.log2().clamp(low, high) - low) / (high - low)).round()
}

/// The chart as SVG, if ISPC ran.
pub fn render_chart(results: &Results<'_>) -> Option<String> {
    let target = *results.targets.first()?;
    let ispc = find_default_ispc_name(results, target)?;
    let version = get_compiler_versions().first()?.rsplit(' ').next()?.to_owned();
    let speeds = |row: &Row<'_>| {
        let (base, peer) =
            (row.find_fastest_peer(target, ISPC_DEFAULT)?.1, |kinds| Some(row.find_fastest_peer(target, kinds)?.1));
        Some((row.benchmark.name, [row.get_spmd_time(target)?, peer(ISPC_BEST)?, peer(C)?].map(|time| base / time)))
    };
    let mut bars: Vec<_> = results.rows.iter().filter(|row| row.n == SIZE && !row.fma).filter_map(speeds).collect();
    bars.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));

    let (bottom, [spmd, best, c]) = (TOP + ROW * bars.len(), COLOURS);
    let height = bottom + 72;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">
<rect width="{WIDTH}" height="{height}" fill="#fff"/>
<text x="16" y="28" font-size="16" font-weight="bold">Speedup over naively written ISPC {version} programs, {SIZE} elements</text>
<text x="16" y="54"><tspan fill="{spmd}">■ spmd</tspan><tspan dx="24" fill="{best}">● ISPC at its best width</tspan>
<tspan dx="24" fill="{c}">▎tuned C intrinsics</tspan></text>
<text x="16" y="{}">1× is ISPC's default target ({ispc}) on our own direct translations of these kernels.</text>
<text x="16" y="{}">Against ISPC 1.28 as experts write it, spmd measures 0.8 to 0.9 of ISPC's best width.</text>
"##,
        bottom + 44,
        bottom + 62
    );
    for speed in (POWERS.0..=POWERS.1).map(|power| 2f64.powi(power)) {
        let (x, stroke) = (get_x_coordinate(speed), if speed == 1.0 { "#57606a" } else { "#e1e4e8" });
        svg += &format!(r#"<path d="M{x} {TOP}V{bottom}" stroke="{stroke}"/>"#);
        svg += &format!("<text x=\"{x}\" y=\"{}\" text-anchor=\"middle\">{speed}×</text>\n", bottom + 18);
    }
    for ((name, speeds), y) in bars.iter().zip((TOP + ROW / 2..).step_by(ROW)) {
        let ([to_ours, to_best, to_c], baseline) = (speeds.map(get_x_coordinate), y + 4);
        svg += &format!(r#"<text x="16" y="{baseline}">{name}</text>"#);
        svg += &format!(r#"<text x="178" y="{baseline}" text-anchor="end" fill="{spmd}">{:.1}×</text>"#, speeds[0]);
        svg += &format!(r#"<path d="M{} {y}H{to_ours}" stroke="{spmd}" stroke-width="12"/>"#, get_x_coordinate(1.0));
        svg += &format!(r##"<circle cx="{to_best}" cy="{y}" r="4.5" fill="{best}" stroke="#fff"/>"##);
        svg += &format!("<path d=\"M{to_c} {}v18\" stroke=\"{c}\" stroke-width=\"2\"/>\n", y - 9);
    }
    Some(svg + "</svg>\n")
}
