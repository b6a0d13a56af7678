<!-- Vehicles stay visible when the window shows a whole district. -->
<viewsettings>
    <scheme name="v2x-cosim">
        <vehicles vehicleQuality="1" vehicle_minSize="0" vehicle_constantSize="1" vehicle_exaggeration="0.5"/>
        <pois poi_minSize="0" poi_constantSize="1" poi_exaggeration="6" poiType_show="1"/>
    </scheme>
</viewsettings>
