"""An order's searching: the plan, the calls, and the verdict on each business."""
