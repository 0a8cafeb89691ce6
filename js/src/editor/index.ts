import { widget } from "../lib/widget";
import { editor } from "./editor";
import "./style.css";

export default widget(editor);
