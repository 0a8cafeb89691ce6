import { widget } from "../lib/widget";
import { matrix } from "./matrix";
import "./style.css";

export default widget(matrix);
