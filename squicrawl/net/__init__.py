"""Getting bytes from the web: names, the address guard, connections, and the gate that every request passes."""
