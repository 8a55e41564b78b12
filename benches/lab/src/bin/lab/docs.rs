//! Rewriting the charts, and the parts of `cache-lab.md` between `<!-- id -->` and `<!-- end -->`.

use std::{fs, path::Path};

use shoal_ecs_lab::{Suite, experiments, limits};
use shoal_lab::{
    Cost,
    callgrind::Profile,
    chart::{self, Bar},
    table::{figure, markdown},
};

use crate::{
    Result,
    callgrind::case_cost,
    check,
    miss_rates::{self, Step},
    systems,
};

pub fn regenerate(counts: &Path, docs: &Path) -> Result<()> {
    let page_path = docs.join("cache-lab.md");
    let mut page = fs::read_to_string(&page_path)?;
    let mut indices = 0..;
    for experiments::Experiment { id, title, cases } in experiments::all() {
        let floor = cases[0].floor.ok_or("an experiment needs a floor")?;
        let mut bars = Vec::new();
        for (case, index) in cases.into_iter().zip(&mut indices) {
            let cost = case_cost(counts, Suite::Experiments, index, &case)?;
            bars.push(Bar {
                name: case.name,
                cost,
                floor: Some(floor),
                is_baseline: case.is_baseline,
            });
        }
        fill(&mut page, id, &format!("![{title}](charts/{id}.svg)\n\n{}", table(&bars, floor)))?;
        // A chart cannot show Markdown's marks for code.
        bars.iter_mut().for_each(|bar| bar.name = bar.name.replace('`', ""));
        let chart = chart::svg(&format!("{title}, per entity"), &bars);
        fs::write(docs.join(format!("charts/{id}.svg")), chart)?;
    }
    let limits = check::measure(counts, Suite::Limits, limits::all())?;
    fill(&mut page, "limits", &check::table(&limits))?;
    let steps = [Step::read(counts, Suite::Paced)?, Step::read(counts, Suite::PacedSmallCache)?];
    fill(&mut page, "paced", &miss_rates::table(&steps))?;
    let swarm = systems::attribute(&Profile::read(&counts.join("systems.out"))?)?;
    fill(&mut page, "swarm", &systems::table(&swarm))?;
    fill(&mut page, "tools", &fs::read_to_string(counts.join("tools.txt"))?)?;
    Ok(fs::write(page_path, page)?)
}

fn table(bars: &[Bar], floor: f64) -> String {
    let row = |bar: &Bar| {
        let ratio = format!("{:.3}", bar.cost.ll_misses / floor);
        let figures = bar.cost.figures().map(figure);
        [bar.name.clone()].into_iter().chain(figures).chain([figure(floor), ratio]).collect()
    };
    let header = [&["Per entity"], &Cost::NAMES[..], &["Floor", "Last level / floor"]].concat();
    markdown(&header, bars.iter().map(row))
}

fn fill(page: &mut String, id: &str, content: &str) -> Result<()> {
    let opening = format!("<!-- {id} -->\n");
    let missing = || format!("cache-lab.md lacks `<!-- {id} -->` followed by `<!-- end -->`");
    let start = page.find(&opening).ok_or_else(missing)? + opening.len();
    let length = page[start..].find("<!-- end -->").ok_or_else(missing)?;
    page.replace_range(start..start + length, &format!("\n{content}\n"));
    Ok(())
}
