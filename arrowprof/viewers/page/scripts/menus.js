// Each section's menu picks its panel. The choices are kept in the browser's history, so that Back
// undoes one, and so that menus and panels agree on coming back to the page.

// `onShown` is called with each panel that comes into view.
function startMenus(onShown) {
  const menus = [...document.querySelectorAll("select.menu")];
  const choices = () => menus.map((menu) => menu.selectedIndex);

  function showChosen() {
    for (const menu of menus) {
      const panels = menu.closest("section").querySelectorAll(".panel");
      panels.forEach((panel, index) => (panel.hidden = index !== menu.selectedIndex));
    }
    document.querySelectorAll(".panel:not([hidden])").forEach(onShown);
  }

  // A link within the page makes an entry with no state, which keeps the choices as they are.
  function restore() {
    menus.forEach((menu, index) => {
      const saved = history.state?.[index];
      if (saved < menu.length) menu.selectedIndex = saved;
    });
    history.replaceState(choices(), "");
    showChosen();
  }

  for (const menu of menus) {
    menu.addEventListener("change", () => {
      history.pushState(choices(), "");
      showChosen();
    });
  }
  addEventListener("popstate", restore);
  addEventListener("pageshow", restore);
  restore();
}
