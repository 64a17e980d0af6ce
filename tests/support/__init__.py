"""What the tests share: drivers of the product, and stand-ins for what it talks to."""
