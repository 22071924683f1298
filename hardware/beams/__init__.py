"""The ways a beam reaches the PC: GPIO, serial modem lines and a Modbus input module."""
