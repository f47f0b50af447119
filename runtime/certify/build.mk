$(BUILD)/obj/runtime/certify/page/html.o: runtime/certify/page/page.css
