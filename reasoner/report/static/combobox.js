// A text field that autocompletes names. It displays an option's label, and submits its name.

import { createElement, createLatestRequestSender, getElement, showError } from "./page.js";

export class NameCombobox {
  constructor(id) {
    this.input = getElement(id);
    this.listbox = getElement(`${id}-options`);
    this.sendRequest = createLatestRequestSender();
    this.selectedOption = null;
    this.showOptions([]);
    this.input.addEventListener("input", () => this.searchNames().catch(showError));
    this.input.addEventListener("click", () => this.searchNames().catch(showError));
    this.input.addEventListener("blur", () => this.showOptions([]));
    this.input.addEventListener("keydown", (event) => this.handleKey(event));
    this.listbox.addEventListener("mousedown", (event) => event.preventDefault()); // the input keeps the focus
  }

  get name() {
    const text = this.input.value.trim();
    if (text === this.selectedOption?.label) return this.selectedOption.name;
    return text === "?" ? "" : text;
  }

  selectOption(option) {
    this.selectedOption = option;
    this.input.value = option?.label ?? "";
    this.showOptions([]);
  }

  async searchNames() {
    const text = this.input.value;
    const response = await this.sendRequest(`/api/names/${this.input.dataset.nameIndex}`, { text });
    if (response && document.activeElement === this.input && text === this.input.value) this.showOptions(response.rows);
  }

  showOptions(options) {
    this.options = options;
    this.searchedText = this.input.value;
    this.listbox.replaceChildren(...options.map((option, index) => this.renderOption(option, index)));
    this.listbox.hidden = !options.length;
    this.input.ariaExpanded = options.length > 0;
    this.setActiveIndex(this.input.value.trim() ? 0 : -1); // Enter in an empty field leaves it as the query's unknown
  }

  renderOption(option, index) {
    const name = option.label === option.name ? "" : `${option.name} · `;
    const details = `${name}${option.facts.toLocaleString("en")} ${option.facts === 1 ? "fact" : "facts"}`;
    const item = createElement("li", "", createElement("span", "", option.label), createElement("span", "muted", details));
    item.id = `${this.listbox.id}-${index}`;
    item.role = "option";
    item.addEventListener("click", () => this.selectOption(option));
    return item;
  }

  setActiveIndex(activeIndex) {
    const items = [...this.listbox.children];
    this.activeIndex = activeIndex;
    items.forEach((item, index) => (item.ariaSelected = index === activeIndex));
    items[activeIndex]?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", items[activeIndex]?.id ?? "");
  }

  handleKey(event) {
    if (event.isComposing) return;
    const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const activeOption = this.options[this.activeIndex];
    if (offset) {
      event.preventDefault();
      if (this.options.length) this.setActiveIndex(Math.min(Math.max(this.activeIndex + offset, 0), this.options.length - 1));
      else this.searchNames().catch(showError);
    } else if (["Enter", "Tab"].includes(event.key) && activeOption && this.searchedText === this.input.value) {
      this.selectOption(activeOption);
    } else if (event.key === "Escape") {
      if (this.options.length) this.showOptions([]);
      else getElement("rows").focus();
    }
  }
}
