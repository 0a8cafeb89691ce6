import { widget } from "../lib/widget";
import { preview } from "./preview";
import "./style.css";

export default widget(preview);
