// Appended to a page by display.bats. It works the page as a user would, and leaves only what it saw.
"use strict";

function workThePage()
{
    const seen = [];
    const expect = (what, holds) => seen.push(`${holds ? "ok" : "FAILED"}: ${what}`);
    const one = selector => document.querySelector(selector);
    const shown = selector => [...document.querySelectorAll(selector)].filter(
        element => element.checkVisibility() && element.getClientRects().length);
    const centre = element => {
        const box = element.getBoundingClientRect();
        return {clientX: box.x + box.width / 2, clientY: box.y + box.height / 2};
    };
    const point = (type, at, more) =>
        document.elementFromPoint(at.clientX, at.clientY)
            .dispatchEvent(new (type === "wheel" ? WheelEvent : PointerEvent)(
                type, Object.assign({bubbles: true, cancelable: true}, at, more)));
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const enter = (selector, value) => {
        one(selector).value = value;
        one(selector).dispatchEvent(new Event("input"));
    };

    expect("there is one script beside this", document.scripts.length === 2 && !one("img"));
    expect("nothing was loaded", !performance.getEntriesByType("resource").length);
    seen.push(`title: ${document.title}`, `heading: ${one("#heading").textContent}`);

    const first = shown("#across .track");
    seen.push(`range: ${one("#range").value}`);
    enter("#start", [...document.querySelectorAll("#across .track")].pop().dataset.time.split(" ")[0]);
    expect("the slider changes the tracks",
           first.length && shown("#across .track").length &&
               !shown("#across .track").some(track => first.includes(track)));
    expect("the table follows",
           shown("#table .track")[0].dataset.track === shown("#across .track")[0].dataset.track);
    enter("#width", 1e6);
    expect("a wide window shows all",
           shown("#across .hit").length === document.querySelectorAll("#across .hit").length);
    enter("#width", 300);
    enter("#start", 0);

    const tube = shown("#across .track .tube")
                     .find(mark => document.elementFromPoint(...Object.values(centre(mark))) === mark);
    const at = centre(tube), width = tube.getBoundingClientRect().width,
          ticks = one("#across .ticks").textContent;
    point("pointermove", at);
    const track = tube.closest(".track").dataset.track;
    expect("hover tells of the hit",
           shown("#tip").length &&
               new RegExp(`^hit \\d+ of track ${track}\ntube [^]*drift radius [^]*particle`)
                   .test(one("#tip").textContent));
    expect("its track lights up thrice",
           document.querySelectorAll(`.lit[data-track="${track}"]`).length === 3);
    point("pointermove", centre(one("#heading")));
    expect("the details go away", !shown("#tip").length && !one(".lit"));

    point("wheel", at, {deltaY: -900});
    expect("the wheel zooms about the pointer",
           tube.getBoundingClientRect().width > 6 * width && apart(centre(tube), at) < 10);
    expect("the axes follow", one("#across .ticks").textContent !== ticks);
    const from = centre(tube), to = {clientX: from.clientX + 20, clientY: from.clientY - 15};
    point("pointerdown", from, {buttons: 1});
    point("pointermove", to, {buttons: 1});
    point("pointerup", to);
    expect("a drag moves the view", apart(centre(tube), to) < 1);
    one("#zoom-reset").click();
    expect("Whole goes back", apart(centre(tube), at) < 0.1);

    enter("#width", 1e6);
    const style = selector => getComputedStyle(one(selector));
    const isMarked = () => [style("#across .ghost .helix").strokeDasharray !== "none",
                            style("#across .missed .tube").stroke !== "none"];
    expect("ghosts and missed particles are marked", isMarked().every(Boolean));
    one("[data-on=truth]").click();
    expect("and can be unmarked", !isMarked().some(Boolean));
    one("[data-on=by-particle]").click();
    expect("loose hits take their particles' colours",
           style(".loose [data-particle]").color !== style("#picture").color);
    const skewlets = shown(".skewlets .skewlet").length;
    one("[data-off=no-skewlets]").click();
    expect("skewlets can be hidden", skewlets && !shown(".skewlets .skewlet").length);
    return seen;
}

const result = document.createElement("pre");
try {
    result.textContent = `\n${workThePage().join("\n")}\nall done\n`;
} catch (error) {
    result.textContent = `\nFAILED: ${error.stack}\n`;
}
document.documentElement.replaceChildren(result);
